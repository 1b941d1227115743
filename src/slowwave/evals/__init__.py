"""What `slowwave eval` runs: labelled cases, played against a server of their own and scored."""
