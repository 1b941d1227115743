"""What `slowwave eval` runs: labelled cases, played against an owner of their own and scored."""
