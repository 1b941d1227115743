"""Word lists and patterns by which validation reads English, German, French, Spanish, Chinese and Japanese."""
