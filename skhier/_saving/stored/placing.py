"""The stored forms of what a taxonomy needs to place new rows."""

RECORDS = {
    "Placer": "skhier._taxonomy.placement.Placer",
    "ViewBasis": "skhier._taxonomy.space.ViewBasis",
}
