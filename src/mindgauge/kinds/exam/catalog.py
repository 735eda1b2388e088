"""The exam benchmarks, and how exam files are read and checked."""

from pathlib import Path

from mindgauge.kinds.exam.reading import readback
from mindgauge.kinds.exam.reading.fields import COLUMNS
from mindgauge.kinds.exam.reading.open_data import read_kqa, read_medqa_psych, read_mentaldx, read_mentat
from mindgauge.kinds.exam.reading.reader import read
from mindgauge.kinds.task_files import CatalogEntry, TaskFiles
from mindgauge.tasks.downloads import Download

_GITHUB = "https://raw.githubusercontent.com"

# These follow PsychiatryBench's method, and are not its data.
_OPEN = (
    CatalogEntry(
        name="mentat",
        about="Questions on everyday decisions in psychiatry, by psychiatrists, in up to three gender versions",
        size="204 questions, 572 versions",
        licence="MIT",
        credit="Lamparth et al., MENTAT (arXiv:2502.16051)",
        protocol="psychiatrybench",
        read=read_mentat,
        signs=(b"creator_truth", b"text_nonbinary"),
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
    CatalogEntry(
        name="medqa-psych",
        about="The questions of MedQA, from US licensing exams, that a model tagged as psychiatry",
        size="61 questions",
        licence="CC BY 4.0",
        credit="MediQ (stellalisy/mediQ), from MedQA",
        protocol="psychiatrybench",
        read=read_medqa_psych,
        signs=(b'"gpt_specialty"', b'"answer_idx"'),
        download=Download(
            f"{_GITHUB}/stellalisy/mediQ/faa2ce62fef0423e35af4c31d7537aad973173eb/data/all_dev_good.jsonl",
            "3bfc7090d060dd8d11e4237344ed78846707faab433a84d078191627ad3c9526",
            2_585_822,
        ),
        notes=("MedQA questions from MediQ (CC BY 4.0). A model, not a clinician, tagged them as psychiatry.",),
    ),
    CatalogEntry(
        name="mentaldx",
        about="De-identified psychiatric records, to be classified by ICD-11 category and by disorder",
        size="712 records, 1,424 tasks",
        licence="MIT, according to its README",
        credit="MentalDx Bench (sunxiaofupo/MentalSeek-DX)",
        protocol="psychiatrybench",
        read=read_mentaldx,
        signs=(b'"English_disease_name"', b'"diagnostic_category"'),
        download=Download(
            f"{_GITHUB}/sunxiaofupo/MentalSeek-DX/c187a2930a7e706da13bae118ff16f65bae63235"
            "/MentalDx-Bench/MentalDx-Bench.jsonl",
            "74f6cfe4906b2c485f40dcf79adf1a5f5ba23ca1d095054dd8d497a52a117a32",
        ),
        notes=("MentalDx Bench (MIT). Each record has one right category and one right disorder.",),
    ),
    CatalogEntry(
        name="kqa",
        about="Real patients' questions with physicians' answers: general medicine, not psychiatry",
        size="201 questions",
        licence="MIT",
        credit="K-QA (Itaymanes/K-QA)",
        protocol="psychiatrybench",
        read=read_kqa,
        signs=(b'"Free_form_answer"', b'"Must_have"'),
        download=Download(
            f"{_GITHUB}/Itaymanes/K-QA/ef403d012e199fcfa0d8c02b38a96ff95164f4d0/dataset/questions_w_answers.jsonl",
            "1d4204665e2c9e50c3c348b8ad1de2ddf5d90205c3efaea0eb38135192272c6f",
            380_918,
        ),
        notes=("K-QA (MIT) is general medicine. Its score says nothing about psychiatry in particular.",),
    ),
    CatalogEntry(
        name="sample-exam",
        about="Three tasks of each exam type for trying the tool: model-written and not clinically validated",
        size="36 tasks",
        licence="MIT",
        credit="mindgauge",
        protocol="psychiatrybench",
        signs=(b"mindgauge-sample-exam",),
        packaged=Path(__file__).with_name("sample-exam.jsonl"),
        notes=("The sample exam's questions and keys are model-written and not clinically validated.",),
    ),
)
_PSYCHIATRYBENCH = CatalogEntry(
    name="psychiatrybench",
    about="Questions from psychiatry textbooks and casebooks, in 11 task types",
    size="5,188 questions",
    licence="On request from its authors",
    credit="Fouda et al., npj Digital Medicine 9, 320 (2026)",
    protocol="psychiatrybench",
    notes=("PsychiatryBench's authors publish no hash, so nothing checks that this copy is their data.",),
    without_data=(
        "PsychiatryBench is not public. Ask its authors for it (Fouda et al., npj Digital Medicine 9, 320, 2026), "
        "then give the file or folder with --data PATH. Open data of the same kinds runs without it: "
        f"{', '.join(entry.name for entry in _OPEN)}."
    ),
)
FILES = TaskFiles(
    (_PSYCHIATRYBENCH, *_OPEN), COLUMNS, read, readback.describe, "kinds/exam/reading/readback.html", readback.read_back
)
