"""From scans and tumour masks to a validated classifier, with scikit-learn estimators."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, which keeps start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
