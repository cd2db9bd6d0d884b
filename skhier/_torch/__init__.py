"""Everything that needs torch or geoopt. Import these modules inside functions only."""
