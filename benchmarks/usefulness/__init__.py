"""How useful the memory is that `slowwave consolidate` makes of whole histories."""
