"""Lists and searches the files on disk that git would not ignore."""
