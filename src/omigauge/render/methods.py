"""The methods paragraph, ready to paste, and how to reproduce the run."""

from collections.abc import Iterator

from omigauge.render import design
from omigauge.render.basis import basis_note
from omigauge.render.document import Code, Note, Part
from omigauge.render.view import View
from omigauge.render.wording import count, level, listed, paragraph

MOST = 20
RULES = {
    "concat": "concat fits one model to all features",
    "average": "average takes the mean of the single-block predictions",
    "stack": "stack gives the single-block predictions non-negative weights, learned out of fold",
    "select": "select keeps the one block that cross-validation prefers",
    "shared": "shared fits the learner to principal components of the equally weighted blocks",
}
OUTCOMES = {
    "continuous": "a continuous outcome (noise variance {noise})",
    "binary": "a binary outcome (a thresholded latent variable with noise variance {noise}; "
    "prevalence {prevalence})",
    "survival": "a survival time (proportional hazards; censored share {censoring})",
}
FAMILIES = {
    "gaussian": "a continuous outcome",
    "binomial": "a binary outcome",
    "multinomial": "a multi-class outcome",
    "cox": "a survival time",
}
MEASURES = {
    "r2": "R² (1 − MSE / Var Y)",
    "auc": "the area under the ROC curve (AUC)",
    "concordance": "Harrell's concordance",
}


def study_methods(view: View) -> str:
    """Aims, data generation, estimands, methods and performance measures, in that order."""
    study = design.settings(view)
    exact = view.tables["verdicts"]["metric"] == "r2_exact"
    scored = f"on {design.in_words(view, study['n_test'])} held-out subjects"
    if exact.all():
        scored = "computed exactly from the model"
    elif exact.any():
        scored = f"computed exactly where that was possible for both fits, and otherwise {scored}"
    return paragraph(
        _aim(view, "by simulation "),
        generation(view),
        f"Each cell {'was to have' if view.about.missing else 'had'} "
        f"{count(view.about.replicates, 'replicate')} of "
        f"{design.in_words(view, study['n_train'])} training subjects (seed "
        f"{design.in_words(view, study['seed'])}), with the same random draws across strategies"
        + (" and cells." if len(view.cells) > 1 and study["seed"] not in view.columns else "."),
        _estimand(view),
        "The same gain for the best linear predictor in the population, the oracle, was computed "
        "from the model.",
        basis_note(view),
        _strategies(view, design.in_words(view, study["folds"])),
        f"Performance was {_measures(view)}, {scored}.",
        "Differences were paired by replicate, and are given with 95% t intervals for their Monte "
        "Carlo error.",
        _verdicts(view),
    )


def cohort_methods(view: View) -> str:
    data, splits = view.about.data, view.about.replicates
    folds = data["outer_folds"]
    if data["groups"]:
        kept = f", keeping each of {count(data['groups'], 'group')} within one fold"
    else:
        kept = ", stratified by the outcome" * (data["family"] != "gaussian")
    classes = f" ({listed(data['classes'], 8)})" if data["classes"] else ""
    several = ", averaged over each class against the rest," * (data["family"] == "multinomial")
    return paragraph(
        _aim(view, ""),
        f"The data were the {data['samples']:,} samples that had every block and "
        f"{FAMILIES[data['family']]}{classes}.",
        _estimand(view),
        "We also estimated the gain from adding each block to the others"
        + (f", and to {data['clinical']} alone." if data["clinical"] else "."),
        _strategies(view, str(data["inner_folds"])),
        "Held-out features were clipped to their training range.",
        f"Performance was {_measures(view)}{several} "
        f"on the held-out folds of {count(splits // folds, 'repeat')} of {folds}-fold "
        f"cross-validation (seed {data['seed']}){kept}.",
        "Differences were paired by split. Because splits overlap, their 95% t intervals use the "
        "corrected variance of Nadeau and Bengio (2003).",
        "As a stress test, Gaussian noise was added to each block in turn." * bool(view.about.axes),
        _verdicts(view),
    )


def generation(view: View) -> str:
    blocks, outcome = design.named(view, "blocks"), design.outcome(view)
    sizes = [
        f"{name} ({design.features(block)}, {design.noise(block)})"
        if "loadings" not in block
        else name
        for name, block in blocks.items()
    ]
    effects = [
        f"{name} ({'' if f['copies'] == 1 else str(f['copies']) + ' copies, each of '}"
        f"effect {level(f['effect'])})"
        for name, f in design.named(view, "factors").items()
    ]
    spelt = {key: level(value) for key, value in outcome.items()}
    types = [OUTCOMES[name].format(**spelt) for name in design.levels_of(view, outcome["type"])]
    bends = [f"the product of {listed(t['factors'])}" for t in design.terms(view, "interactions")]
    bends += [f"a step in {term['factor']}" for term in design.terms(view, "thresholds")]
    return paragraph(
        f"Data came from a latent factor model with {' or '.join(types)}.",
        f"The independent, standardised factors were {listed(effects, MOST)}." * bool(effects),
        f"The outcome also depended on {listed(bends)}." * bool(bends),
        f"The blocks, observed with additive measurement error, were {listed(sizes, MOST)}.",
        *design.complications(view),
        design.grid_in_words(view),
    )


def reproduction(view: View) -> Iterator[Part]:
    yield "To reproduce it:"
    yield Code(view.about.command)
    versions = ", ".join(f"{name} {number}" for name, number in view.about.versions.items())
    yield Note(f"Versions: {versions}.")


def _aim(view: View, how: str) -> str:
    return (
        f"We assessed {how}whether integrating {count(len(view.blocks), 'block')} "
        f"({listed(view.blocks, 8)}) predicts the outcome better than the best single block, "
        f"using omigauge {view.about.versions['omigauge']}."
    )


def _estimand(view: View) -> str:
    return (
        f"The estimand was each strategy's expected gain in {view.metric} over its own learner on "
        "the single block with the best mean score."
    )


def _measures(view: View) -> str:
    return " or ".join(MEASURES[metric] for metric in dict.fromkeys(view.metrics))


def _strategies(view: View, folds: str) -> str:
    table = view.tables["strategies"]
    used = set(table.loc[table["role"] == "strategy", "rule"])
    rules = "; ".join(text for rule, text in RULES.items() if rule in used)
    return (
        f"We compared {listed(view.strategies, MOST)}{f' ({rules})' * bool(rules)}. Imputation and "
        "scaling were learned on training rows only, and built-in methods were tuned by "
        f"{folds}-fold cross-validation unless a setting was fixed."
    )


def _verdicts(view: View) -> str:
    about, failed = view.about, view.tables["failures"]["failed"].sum()
    return paragraph(
        "Intervals were not adjusted for multiplicity. A strategy was said to gain only when its "
        f"interval did not lie within ±{about.margin:g} and was above 0 against its learner on "
        "every block, against itself given any one block, and against the training mean.",
        f"{count(failed, 'fit')} failed and {'was' if failed == 1 else 'were'} left out."
        if failed
        else "No fit failed.",
        f"The run was incomplete, with {about.missing:,} of {about.fits:,} fits missing."
        * bool(about.missing),
    )
