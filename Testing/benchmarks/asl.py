"""Partial-volume correction and severity ranking against their baselines, on simulation."""

import tracemalloc

import lightgbm
import numpy as np
from sklearn.linear_model import RidgeCV

from amyloidpet.perfusion.kinetics import PARTITION_ML_PER_G, Protocol
from amyloidpet.perfusion.partial_volume import correct_by_regression, correct_voxelwise
from amyloidpet.ranking.ranker import fit_ranker
from amyloidpet.ranking.validation import Patients, cross_validate
from amyloidpet_training.simulation.asl import LESION_FLOW_SHARE, AslHead, cohort_rows
from benchmarks.tools import anatomies, seconds, table

METHODS = {
    "no correction": lambda repeats, grey, white: (repeats.mean(axis=0),),
    "5×5 regression": correct_by_regression,
    "voxel-wise": correct_voxelwise,
}


def correction():
    rng, rows = np.random.default_rng(0), []
    heads = [AslHead(rng, anatomy) for anatomy in anatomies()[-4:]]
    for noise in (22.0, 45.0, 90.0):
        figures = {name: [] for name in METHODS}
        for head in heads:
            subject = head.subject(rng, atrophy=0.7, lesions=8, noise=noise)
            grey, white = subject.tissue.grey.data, subject.tissue.white.data
            judged = grey > 0.3
            for name, method in METHODS.items():
                flow = method(subject.repeats, grey, white)[0]
                inside, outside = (flow[judged & where].mean() for where in (subject.lesions, ~subject.lesions))
                error = np.sqrt(np.square(flow - subject.grey_flow)[judged].mean())
                figures[name].append((error, (1 - inside / outside) / (1 - LESION_FLOW_SHARE)))
        rows += [(noise / 30**0.5, name, *np.mean(values, axis=0)) for name, values in figures.items()]
    table("Grey matter flow", ("noise of the mean", "method", "RMS error", "share of lesion contrast kept"), rows)

    subject = heads[0].subject(rng, atrophy=0.7, lesions=8)
    box = np.s_[..., :64, 6:70, 4:28]
    arrays = [
        np.ascontiguousarray(a[box]) for a in (subject.repeats, subject.tissue.grey.data, subject.tissue.white.data)
    ]
    times = {name: seconds(lambda m=METHODS[name]: m(*arrays), 200) for name in list(METHODS)[1:]}
    table(
        f"Time for {arrays[0].shape}",
        ("method", "ms", "against voxel-wise"),
        [(n, 1e3 * t, t / times["voxel-wise"]) for n, t in times.items()],
    )


def kinetic_model():
    """Buxton's general kinetic model for pCASL, in which the label relaxes with the tissue's T1 once it arrives."""
    protocol, rows = Protocol("pcasl", delay_s=1.8, duration_s=1.8, efficiency=0.85), []
    for tissue, flow, arrival_s, t1_s in (("grey", 60, 0.8, 1.33), ("white", 20, 1.2, 0.83)):
        per_second = flow / 6000 / PARTITION_ML_PER_G
        apparent = 1 / (1 / t1_s + per_second)
        signal = 2 * protocol.efficiency * per_second * apparent * np.exp(-arrival_s / protocol.blood_t1_s)
        signal *= np.exp(-(protocol.delay_s - arrival_s) / apparent) * (1 - np.exp(-protocol.duration_s / apparent))
        read = float(signal * protocol.flow_per_signal())
        rows.append((tissue, flow, read, 100 * (read / flow - 1)))
    table("Consensus formula on the kinetic model's signal", ("tissue", "true", "read", "difference %"), rows)


def patients_from(rows):
    names = [name for name in rows[0] if name.startswith("cbf_")]
    grades = np.unique([row["cdr"] for row in rows], return_inverse=True)[1]
    return Patients(
        np.array([[row[n] for n in names] for row in rows]),
        grades,
        [row["subject"] for row in rows],
        names,
        list("0123"),
    )


def ranking():
    def lambdamart(features, grades):
        model = lightgbm.LGBMRanker(
            n_estimators=200,
            learning_rate=0.05,
            num_leaves=7,
            lambdarank_truncation_level=len(grades),
            verbose=-1,
            n_jobs=1,
        )
        return model.fit(features, grades, group=[len(grades)]).booster_.predict

    def ridge(features, grades):
        return RidgeCV(np.logspace(-1, 5, 13)).fit(features, grades).predict

    rows = []
    for column in ("uncorrected_cbf", "grey_cbf"):
        patients = patients_from(cohort_rows(360, seed=7, column=column))
        for name, learner in (("C-NDCG", None), ("LambdaMART", lambdamart), ("ridge", ridge)):
            rows.append((column, name, *cross_validate(patients, 5, learner).values()))
    table("360 simulated patients, 5 folds", ("features", "ranker", "NDCG", "chance", "tau", "grade accuracy"), rows)

    rows = []
    for copies in (1, 10):
        features = np.tile(patients.features, (copies, 1)) + np.random.default_rng(0).normal(
            0, 1, (360 * copies, len(patients.feature_names))
        )
        tracemalloc.start()
        time = seconds(
            lambda f=features, c=copies: fit_ranker(
                f, np.tile(patients.grades, c), patients.feature_names, patients.grade_names
            ),
            1,
        )
        rows.append((len(features), time, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
    table("One fit", ("patients", "s", "MB allocated"), rows)


if __name__ == "__main__":
    correction()
    kinetic_model()
    ranking()
