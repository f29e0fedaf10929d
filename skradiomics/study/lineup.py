"""The models that a study compares."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics._choices import DEEP_VIEWS
from skradiomics._typing import Estimator
from skradiomics.cohort.protocols import Protocol
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.model_selection.walk import set_running
from skradiomics.scan.cache import CacheOption
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.selection.ranks import RankNormalizer
from skradiomics.study.models import make_fusion_model, paper_selection
from skradiomics.study.outcomes import INNER_FOLDS
from skradiomics.study.radiomics_model import make_radiomics_model
from skradiomics.study.roles import Roles
from skradiomics.study.settings import StudySettings

KINDS = {"kernel": "kernel model", "lasso": "LASSO", "ning": "model of Ning et al."}


class Lineup:
    """A study's models, not yet fitted.

    With both radiomics and clinical columns, the first model is ``combined``, and is also fitted on each alone.
    """

    def __init__(
        self, settings: StudySettings, roles: Roles, protocols: dict[str, Protocol], outcome: str, cache: CacheOption
    ) -> None:
        self._settings = settings
        self._roles = roles
        self._protocols = protocols
        self._outcome = outcome
        self._cache = cache
        scan_options = [settings.modality, settings.spacing, settings.params, settings.ring, settings.deep != "none"]
        if any(scan_options) and not protocols:
            raise ValueError("modality, spacing, params, ring and deep are for scans, and the study has none.")
        if "ning" in settings.models and not (protocols and outcome == "classes"):
            raise ValueError("The model ning needs scans, and classes as the outcome. Use kernel or lasso.")
        if settings.deep == "cnn" and outcome != "classes":
            raise ValueError("--deep cnn trains a network on classes. For other outcomes, give --deep resnet18.")

        first, *others = settings.models
        self.is_combined = bool(roles.clinical and (protocols or roles.views))
        first_name = "combined" if self.is_combined else first
        self.kinds = {first_name: first} | {kind: kind for kind in others}
        """The kind of each model that gets all predictors, and is saved."""
        self.models = {name: self._make(kind) for name, kind in self.kinds.items()}
        self.labels = {name: KINDS[kind] for name, kind in self.kinds.items()}
        if self.is_combined:
            self.models["radiomics"] = self._make(first, with_clinical=False)
            clinical_kind = "kernel" if first == "ning" else first  # The paper's model needs scans.
            self.models["clinical"] = self._recommended(clinical_kind, with_radiomics=False)
            self.labels = {name: f"combined {label}" for name, label in self.labels.items()}
            self.labels |= {"radiomics": "radiomics alone", "clinical": "clinical data alone"}

    def plain_views(self) -> Pipeline:
        """Build a pipeline that gives all predictors in their own units, without networks."""
        return self._recommended("kernel", with_extras=False)[:1]

    def _make(self, kind: str, *, with_clinical: bool = True) -> Estimator:
        if kind == "ning":
            return self._ning(with_clinical=with_clinical)
        return self._recommended(kind, with_clinical=with_clinical)

    def _recommended(
        self, kind: str, *, with_radiomics: bool = True, with_clinical: bool = True, with_extras: bool = True
    ) -> Pipeline:
        """Build a kernel model or a LASSO. The extras are harmonising and the networks."""
        settings = self._settings
        inputs: dict[str, Any] = {}
        if with_clinical:
            inputs["clinical"] = self._roles.clinical
        if with_radiomics:
            inputs["features"] = self._roles.views
            if with_extras and settings.harmonize:
                inputs["harmonize"] = self._roles.site
        if with_radiomics and self._protocols:
            inputs["scans"] = {
                name: protocol.own_steps(settings.ring) if protocol.params else protocol.modality
                for name, protocol in self._protocols.items()
            }
            inputs["spacing"] = {name: protocol.spacing for name, protocol in self._protocols.items()}
            inputs["ring"] = settings.ring
            if with_extras:
                inputs["deep"] = DEEP_VIEWS[settings.deep]
        model = make_radiomics_model(model=kind, outcome=self._outcome, random_state=settings.seed, **inputs)
        set_running(model, n_jobs=settings.jobs, cache=self._cache)
        return model

    def _ning(self, *, with_clinical: bool) -> OmegaSearchCV:
        """Build the paper's model, with the table's columns as further views."""
        settings = self._settings
        model = make_fusion_model(list(self._protocols), deep=DEEP_VIEWS[settings.deep], random_state=settings.seed)

        def add_view(name: str, columns: list[str], *encoders: Estimator) -> None:
            # Ranks fill the gaps that a table may have.
            steps = clone(make_pipeline(*encoders, RankNormalizer(), *paper_selection()))
            model["columntransformer"].transformers.append((name, steps.set_output(transform="pandas"), columns))
            model["multikernelsvc"].views.append(name)

        for name, columns in self._roles.views.items():
            add_view(name, columns)
        if with_clinical and self._roles.clinical:
            add_view("clinical", self._roles.clinical, ClinicalEncoder())
        set_running(model, n_jobs=settings.jobs, cache=self._cache)
        return OmegaSearchCV(model, cv=INNER_FOLDS)
