"""The stored forms of the input, and of the steps that prepare it."""

MOVED = {"skhier.io._saved.load": "skhier.load", "skhier.io._saved.save": "skhier.save"}
