"""Counting kernels, formulas by family, their catalogue, and the extractor."""
