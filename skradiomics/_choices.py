"""The values that some options take. They stand apart so that a command's help needs no other import."""

MODELS = ("kernel", "lasso", "ning")
DEEP_VIEWS: dict[str, bool | str] = {"cnn": True, "resnet18": "resnet18", "none": False}
PATIENT_SOURCES = ("1", "2", "3", "4", "files", "paths", "headers")
