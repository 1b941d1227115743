"""The words by which validation reads English, German, French, Spanish, Chinese and Japanese."""
