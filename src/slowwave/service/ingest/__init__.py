"""Sessions come in (`intake`), and runs hand them to workers (`runs`)."""
