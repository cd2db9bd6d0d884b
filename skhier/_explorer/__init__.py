"""The explorer's page and its map. It takes plain data, so it imports no tree and no taxonomy."""
