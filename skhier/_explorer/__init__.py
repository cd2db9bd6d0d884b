"""The explorer: one self-contained page, put together from the files in this folder."""
