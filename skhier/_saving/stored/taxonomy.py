"""The stored forms of a taxonomy."""

ESTIMATORS = {"Taxonomy": "skhier.Taxonomy"}
RECORDS = {"Nesting": "skhier._taxonomy.levels.Nesting"}
