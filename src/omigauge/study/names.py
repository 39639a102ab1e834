"""Which names a study may give to its blocks, factors and axes."""

from collections.abc import Iterable

from omigauge.errors import InputError
from omigauge.validation import NAME

RULES = "concat average stack select shared"
MAIN_COLUMNS = """
    predictor blocks mse r2 corr2 auc concordance strategy metric mean mcse sd replicates failed
    baseline gain low high verdict oracle_gain rides_on check subject target realised passed"""
# Only an axis becomes a column, so blocks and factors are free to use these.
OTHER_COLUMNS = """
    basis limited_by replicates_needed allowed block added added_to error replicate replay
    feature_count mean_signal mean_noise mean_snr min_snr max_snr block_reliability largest_slope
    unique_r2 shapley_r2 block_correlation overlap_r2 from_noise to_noise coefficient_spread
    prediction_spread from_outcome from_unseen from_rule from_estimation
    pays answer break_even break_even_low break_even_high largest_n powered_n planned_n plan_part
    oracle_score oracle_gain_low oracle_gain_high pilot_low pilot_high chance chance_low chance_high
    noise_now noise_tried noise_limit noise_limit_low noise_limit_high oracle_noise_limit
    fitted_by matched_with misfit"""
RESERVED = {
    "block": {*RULES.split(), *MAIN_COLUMNS.split(), "outcome"},
    "factor": {*RULES.split(), *MAIN_COLUMNS.split()},
    "axis": {*RULES.split(), *MAIN_COLUMNS.split(), *OTHER_COLUMNS.split()},
    "strategy": {"mean"},
}


def check_names(kind: str, names: Iterable[str], place: str, taken: Iterable[str] = ()) -> None:
    reserved, seen = RESERVED[kind] | set(taken), set()
    for name in names:
        if not NAME.fullmatch(name):
            raise InputError(f'{place}: the name "{name}" may hold only letters, digits, _ and -')
        if name in reserved:
            raise InputError(
                f'{place}: "{name}" is the name of a rule or of an output; give the {kind} another'
            )
        # Blocks become files, and some file systems ignore case.
        if kind == "block" and name.lower() in seen:
            raise InputError(f'{place}: two names differ only in case; rename "{name}"')
        seen.add(name.lower())
