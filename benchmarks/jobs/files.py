"""From files to features: each format, a CT's many structures, lesions far apart, and the cache."""

import tempfile
from pathlib import Path

from jobs.whole import SWEEP


def _transform(scans, steps=(), features="texture", **options):
    from sklearn.pipeline import make_pipeline

    from skradiomics import TextureExtractor

    model = make_pipeline(*steps, TextureExtractor(features, **{"cache": False} | options)).fit(scans)
    return lambda: model.transform(scans)


def ours_read(image, mask, features):
    from skradiomics import Scan

    return _transform([Scan(image, mask)], features=features)


def simpleitk_read(image, mask, features):
    """Of a series, only the images; and no features at all."""
    import SimpleITK

    if Path(image).is_dir():
        return lambda: SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(image))
    return lambda: [SimpleITK.ReadImage(file) for file in (image, mask)]


def ours_structures(image, mask, n_labels=117):
    from skradiomics import Scan

    return _transform([Scan(image, mask, label=label) for label in range(1, n_labels + 1)])


def one_structures(image, mask):
    return ours_structures(image, mask, 1)


def ours_lesions(image, mask, steps, label="all"):
    import skradiomics as rad

    sweep = [rad.WaveletBandPass(SWEEP[0]), rad.IsotropicResampler(SWEEP[1]), rad.Quantizer(*SWEEP[2:])]
    scans = [rad.Scan(image, mask, label=label)]
    return _transform(scans, sweep, "vallieres") if steps == "sweep" else _transform(scans, [rad.WaveletSubbands()])


def one_lesions(image, mask, steps):
    return ours_lesions(image, mask, steps, label=1)


def ours_cache(image, mask, is_on=True):
    from skradiomics import Quantizer, Scan

    folder = tempfile.TemporaryDirectory()
    scans = [Scan(image, mask)]
    for n_levels in range(152, 31, -1) if is_on else [32]:
        run = _transform(scans, [Quantizer(n_levels=n_levels)], cache=is_on and folder.name)
        run()
    return lambda: (run(), folder)


def recomputing_cache(image, mask):
    return ours_cache(image, mask, is_on=False)
