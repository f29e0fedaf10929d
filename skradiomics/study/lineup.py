"""The models that a study compares."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics._choices import DEEP_VIEWS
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
    """With both radiomics and clinical columns, the first model is ``combined``, and is also fitted on each alone."""

    def __init__(
        self, settings: StudySettings, roles: Roles, protocols: dict[str, Protocol], outcome: str, cache: CacheOption
    ) -> None:
        self._settings, self._roles, self._protocols, self._outcome = settings, roles, protocols, outcome
        self._cache = cache
        if not protocols and (
            settings.ring or settings.deep != "none" or settings.spacing or settings.modality or settings.params
        ):
            raise ValueError("modality, spacing, params, ring and deep are for scans, and the study has none.")
        if "ning" in settings.models and not (protocols and outcome == "classes"):
            raise ValueError("The model ning needs scans, and classes as the outcome. Use kernel or lasso.")
        if settings.deep == "cnn" and outcome != "classes":
            raise ValueError("--deep cnn trains a network on classes. For other outcomes, give --deep resnet18.")

        first, *others = settings.models
        self.is_combined = bool(roles.clinical and (protocols or roles.views))
        self.kinds = {"combined" if self.is_combined else first: first} | {kind: kind for kind in others}
        """Of the models that get all predictors, and are saved."""
        self.models = {name: self._make(kind) for name, kind in self.kinds.items()}
        self.labels = {name: KINDS[kind] for name, kind in self.kinds.items()}
        if self.is_combined:
            self.models["radiomics"] = self._make(first, with_clinical=False)
            self.models["clinical"] = self._recommended("kernel" if first == "ning" else first, with_radiomics=False)
            self.labels = {name: f"combined {label}" for name, label in self.labels.items()}
            self.labels |= {"radiomics": "radiomics alone", "clinical": "clinical data alone"}

    def plain_views(self) -> Pipeline:
        """A pipeline that gives all predictors in their own units, without networks."""
        return self._recommended("kernel", with_extras=False)[:1]

    def _make(self, kind: str, with_clinical: bool = True) -> Any:
        return self._ning(with_clinical) if kind == "ning" else self._recommended(kind, with_clinical=with_clinical)

    def _recommended(
        self, kind: str, with_radiomics: bool = True, with_clinical: bool = True, with_extras: bool = True
    ) -> Pipeline:
        settings, roles = self._settings, self._roles
        inputs: dict[str, Any] = {"clinical": roles.clinical if with_clinical else ()}
        if with_radiomics:
            inputs |= {"features": roles.views, "harmonize": roles.site if settings.harmonize and with_extras else None}
        if with_radiomics and self._protocols:
            protocols = self._protocols.items()
            inputs |= {
                "scans": {
                    name: own.own_steps(settings.ring) if own.params else own.modality for name, own in protocols
                },
                "spacing": {name: own.spacing for name, own in protocols},
                "ring": settings.ring,
                "deep": with_extras and DEEP_VIEWS[settings.deep],
            }
        model = make_radiomics_model(model=kind, outcome=self._outcome, random_state=settings.seed, **inputs)
        set_running(model, n_jobs=settings.jobs, cache=self._cache)
        return model

    def _ning(self, with_clinical: bool) -> OmegaSearchCV:
        """Columns of the table become further views. Ranks fill their gaps."""
        settings, roles = self._settings, self._roles
        model = make_fusion_model(list(self._protocols), deep=DEEP_VIEWS[settings.deep], random_state=settings.seed)
        tables: list[tuple[str, list[Any], list[str]]] = [(name, [], columns) for name, columns in roles.views.items()]
        tables += [("clinical", [ClinicalEncoder()], roles.clinical)] if with_clinical and roles.clinical else []
        for name, encoders, columns in tables:
            steps = clone(make_pipeline(*encoders, RankNormalizer(), *paper_selection()))
            model[0].transformers.append((name, steps.set_output(transform="pandas"), columns))
            model[-1].views.append(name)
        set_running(model, n_jobs=settings.jobs, cache=self._cache)
        return OmegaSearchCV(model, INNER_FOLDS)
