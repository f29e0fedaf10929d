"""What reporting guidelines ask for that no program can know."""

from skradiomics.evaluation.report.document import Bullets, Paragraph, Section
from skradiomics.study.preparing import Study


def still_to_write(study: Study) -> Section:
    imaging = "Scanners, protocols, contrast agents and timing, where the headers do not give them."
    if unknown := [name for name, protocol in study.protocols.items() if protocol.modality is None]:
        imaging += f" The modality of {', '.join(unknown)}."
    if study.external:
        generalization = "How the external cohort differs from the first."
    else:
        generalization = "That the model has not been tested outside this cohort."
    items = {
        "Purpose.": "The decision that the model should inform, for whom, and at what point of their care.",
        "Patients.": "Where and when they were recruited, who was eligible, how they were treated, how many were never "
        "listed, and whether any appear in earlier papers.",
        "Outcome.": "How and when it was established, by whom, and whether they had seen the images.",
        "Size.": "Why this many patients and events were thought enough.",
        "Imaging.": imaging,
        "Segmentation.": "Who drew the regions, with what, whether they knew the outcome, and how well readers agreed.",
        "Extraction.": "The software and the settings that gave the table’s features.",
        "Other analyses.": "Every model, outcome or setting that was tried before this one, since choosing the best "
        "makes it look better than it is.",
        "Generalisation.": generalization,
        "Fairness.": "Whether it works as well for each sex, age group and ethnic group that it is meant for.",
        "Openness.": "Ethics approval and consent, registration and protocol, funding and conflicts of interest, any "
        "part that patients took, and where the data, the settings and the model can be had.",
    }
    if not study.roles.views:
        del items["Extraction."]
    introduction = Paragraph(
        "Journals ask for the CLEAR checklist of radiomics studies and for TRIPOD+AI of prediction models. This report "
        "covers the analysis. Only the author can supply the following; go through both checklists before submitting."
    )
    bullets = Bullets([Paragraph(text, opening=item) for item, text in items.items()])
    return Section("What is left for the author", [introduction, bullets])
