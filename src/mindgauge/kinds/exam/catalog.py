"""The open exams of the catalog. They follow PsychiatryBench's method, and are not its data."""

from mindgauge.kinds.exam.reading.mentat import AES_CRYPT, read_mentat
from mindgauge.kinds.exam.reading.open_data import read_kqa, read_medqa_psych, read_mentaldx
from mindgauge.kinds.listing import Entry
from mindgauge.tables.files import File
from mindgauge.tasks.downloads import Download

_GITHUB = "https://raw.githubusercontent.com"
_HEAD = 20_000
_SIGNS = {
    "mentat": (b"creator_truth", b"text_nonbinary"),
    "mentaldx": (b'"English_disease_name"', b'"diagnostic_category"'),
    "kqa": (b'"Free_form_answer"', b'"Must_have"'),
    "medqa-psych": (b'"gpt_specialty"', b'"answer_idx"'),
    "sample-exam": (b"mindgauge-sample-exam",),
}

ENTRIES = (
    Entry(
        name="mentat",
        about="Questions on everyday decisions in psychiatry, by psychiatrists, in up to three gender versions",
        size="204 questions, 572 versions",
        licence="MIT",
        credit="Lamparth et al., MENTAT (arXiv:2502.16051)",
        protocol="psychiatrybench",
        read=read_mentat,
        download=Download(
            f"{_GITHUB}/maxlampe/mentat/da7fe9cc21e9bad689f5db53c4d8d323dd8948a5/final_dataset_raw_questions.csv.aes",
            "4ecb4eeb377e99b8af5190628b965902885b8367402dc1dfb45921145d2c1688",
            424_519,
        ),
        notes=(
            "MENTAT (Lamparth et al., MIT), with ages and nationalities filled in from the seed. "
            "Its authors ask that questions and keys not be posted.",
        ),
    ),
    Entry(
        name="medqa-psych",
        about="The questions of MedQA, from US licensing exams, that a model tagged as psychiatry",
        size="61 questions",
        licence="CC BY 4.0",
        credit="MediQ (stellalisy/mediQ), from MedQA",
        protocol="psychiatrybench",
        read=read_medqa_psych,
        download=Download(
            f"{_GITHUB}/stellalisy/mediQ/faa2ce62fef0423e35af4c31d7537aad973173eb/data/all_dev_good.jsonl",
            "3bfc7090d060dd8d11e4237344ed78846707faab433a84d078191627ad3c9526",
            2_585_822,
        ),
        notes=("MedQA questions from MediQ (CC BY 4.0). A model, not a clinician, tagged them as psychiatry.",),
    ),
    Entry(
        name="mentaldx",
        about="De-identified psychiatric records, to be classified by ICD-11 category and by disorder",
        size="712 records, 1,424 tasks",
        licence="MIT, according to its README",
        credit="MentalDx Bench (sunxiaofupo/MentalSeek-DX)",
        protocol="psychiatrybench",
        read=read_mentaldx,
        download=Download(
            f"{_GITHUB}/sunxiaofupo/MentalSeek-DX/c187a2930a7e706da13bae118ff16f65bae63235"
            "/MentalDx-Bench/MentalDx-Bench.jsonl",
            "74f6cfe4906b2c485f40dcf79adf1a5f5ba23ca1d095054dd8d497a52a117a32",
        ),
        notes=("MentalDx Bench (MIT). Each record has one right category and one right disorder.",),
    ),
    Entry(
        name="kqa",
        about="Real patients' questions with physicians' answers: general medicine, not psychiatry",
        size="201 questions",
        licence="MIT",
        credit="K-QA (Itaymanes/K-QA)",
        protocol="psychiatrybench",
        read=read_kqa,
        download=Download(
            f"{_GITHUB}/Itaymanes/K-QA/ef403d012e199fcfa0d8c02b38a96ff95164f4d0/dataset/questions_w_answers.jsonl",
            "1d4204665e2c9e50c3c348b8ad1de2ddf5d90205c3efaea0eb38135192272c6f",
            380_918,
        ),
        notes=("K-QA (MIT) is general medicine. Its score says nothing about psychiatry in particular.",),
    ),
    Entry(
        name="sample-exam",
        about="Three tasks of each exam type for trying the tool: model-written and not clinically validated",
        size="36 tasks",
        licence="MIT",
        credit="mindgauge",
        protocol="psychiatrybench",
        packaged="sample-exam.jsonl",
        notes=("The sample exam's questions and keys are model-written and not clinically validated.",),
    ),
)


def recognize(file: File) -> str | None:
    """The catalog name of a file that was given by its path, so that its reader and its notes apply."""
    if file.data.startswith(AES_CRYPT):
        return "mentat"
    head = file.data[:_HEAD]
    return next((name for name, signs in _SIGNS.items() if all(sign in head for sign in signs)), None)
