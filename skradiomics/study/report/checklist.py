"""What reporting guidelines ask for that no program can know."""

from skradiomics.evaluation.report.document import Bullets, Paragraph, Section
from skradiomics.study.preparing import Study


def still_to_write(study: Study) -> Section:
    is_tested = len(study.cohorts) > 1
    unknown = [name for name, protocol in study.protocols.items() if protocol.modality is None]
    items = {
        "Purpose.": "The decision that the model should inform, for whom, and at what point of their care.",
        "Patients.": "Where and when they were recruited, who was eligible, how they were treated, how many were never "
        "listed, and whether any appear in earlier papers.",
        "Outcome.": "How and when it was established, by whom, and whether they had seen the images.",
        "Size.": "Why this many patients and events were thought enough.",
        "Imaging.": "Scanners, protocols, contrast agents and timing, where the headers do not give them."
        + (f" The modality of {', '.join(unknown)}." if unknown else ""),
        "Segmentation.": "Who drew the regions, with what, whether they knew the outcome, and how well readers agreed.",
        "Extraction.": "The software and the settings that gave the table’s features." if study.roles.views else "",
        "Other analyses.": "Every model, outcome or setting that was tried before this one, since choosing the best "
        "makes it look better than it is.",
        "Generalisation.": "How the external cohort differs from the first."
        if is_tested
        else "That the model has not been tested outside this cohort.",
        "Fairness.": "Whether it works as well for each sex, age group and ethnic group that it is meant for.",
        "Openness.": "Ethics approval and consent, registration and protocol, funding and conflicts of interest, any "
        "part that patients took, and where the data, the settings and the model can be had.",
    }
    introduction = Paragraph(
        "Journals ask for the CLEAR checklist of radiomics studies and for TRIPOD+AI of prediction models. This report "
        "covers the analysis. Only the author can supply the following; go through both checklists before submitting."
    )
    return Section(
        "What is left for the author",
        [introduction, Bullets([Paragraph(text, item) for item, text in items.items() if text])],
    )
