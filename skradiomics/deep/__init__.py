"""Patches, networks and training. The only importer of torch, and only once a network is needed."""
