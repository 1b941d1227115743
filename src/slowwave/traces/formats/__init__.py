"""One module for each trace format. `registry` lists them."""
