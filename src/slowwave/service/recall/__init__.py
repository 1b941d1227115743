"""Reading memory: the context block, history, lists and exports."""
