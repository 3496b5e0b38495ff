"""What crosses a boundary: the dialogue schema, the config and artifact manifests."""
