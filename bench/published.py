"""The tables of Pang, Lee & Vaithyanathan (2002) and Wang & Manning (2012), each cell beside the paper's."""

from bench import tables
from bench.jobs import papers
from bench.results import Job, selected

POINTS_BELOW_PAPER = 1.5

# The number of features, then NB, logistic regression and SVM.
PANG = {
    "unigrams, counts": (16_165, 78.7, None, 72.8),
    "unigrams, presence": (16_165, 81.0, 80.4, 82.9),
    "unigrams + bigrams": (32_330, 80.6, 80.8, 82.7),
    "bigrams": (16_165, 77.3, 77.4, 77.1),
    "unigrams + POS": (16_695, 81.5, 80.4, 81.9),
    "adjectives": (2_633, 77.0, 77.7, 75.1),
    "top 2,633 unigrams": (2_633, 80.3, 81.0, 81.4),
    "unigrams + position": (22_430, 81.0, 80.1, 81.6),
}
WANG_CORPORA = {
    "RT-s": "rt-s",
    "MPQA": "mpqa",
    "CR": "cr",
    "Subj": "subj",
    "RT-2k": "polarity-v2",
    "IMDB": "imdb",
}
# By model and longest n-gram.
WANG = {
    ("NB", 1): (77.9, 85.3, 79.8, 92.6, 83.45, 83.55),
    ("NB", 2): (79.0, 86.3, 80.0, 93.6, 85.85, 86.59),
    ("SVM", 1): (76.2, 86.1, 79.0, 90.8, 86.25, 86.95),
    ("SVM", 2): (77.7, 86.7, 80.8, 91.7, 87.40, 89.16),
    ("NBSVM", 1): (78.1, 85.3, 80.5, 92.4, 87.80, 88.29),
    ("NBSVM", 2): (79.4, 86.3, 81.8, 93.2, 89.45, 91.22),
}


def run(results, options):
    if selected("pang", options) and (ours := results.run(Job(papers.pang, "ours", ()))):
        for features, (count, *figures) in PANG.items():
            row = {"Features": features, "Number": f"{ours[features]['features']:,} ({count:,})"}
            for model, paper in zip(("NB", "Logistic", "SVM"), figures, strict=True):
                row[model] = _cell(results, papers.pang, (), (features, model), paper) if paper else "–"
            results.record("pang", features, row)
    if selected("wang", options):
        for (model, order), figures in WANG.items():
            row = {"Model": f"{model}, {('unigrams', 'bigrams')[order - 1]}"}
            for (name, corpus), paper in zip(WANG_CORPORA.items(), figures, strict=True):
                row[name] = _cell(results, papers.wang, (corpus, order), (model,), paper)
            results.record("wang", row["Model"], row)


def _cell(results, job, arguments, keys, paper):
    """Ours and the paper's figure. If ours is too far below, scikit-learn's on our features decides."""

    def figure(side):
        found = results.run(Job(job, side, arguments))
        for key in keys:
            found = found and found[key]
        return found

    ours = figure("ours")
    if ours is None or ours >= paper - POINTS_BELOW_PAPER:
        return f"{tables.percent(ours)} ({paper})"
    peer = figure("scikit-learn")
    text = f"{ours:.2f} ({paper}; scikit-learn {tables.percent(peer)})"
    excused = peer and peer < paper - POINTS_BELOW_PAPER and ours >= peer - tables.ACCURACY_MARGIN
    return text if excused else f"**{text}**"
