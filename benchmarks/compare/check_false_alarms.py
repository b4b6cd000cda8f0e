"""How often does the check fail identical code? Half of the checks run while every core is kept busy."""

import argparse
from statistics import median

from tabulate import tabulate

from benchmarks.compare.check_trials import algorithm, check, load, repository

STUDY = (
    """
algorithms = ["knn", "svc", "tree", "logistic", "Forest", "AdaBoost", "Boosting", "MLP"]
datasets = ["hypersphere", "breast_cancer", "digits"]
samples = [400]
splits = 1
"""
    + algorithm("Forest", n_estimators=8)
    + algorithm("AdaBoost", n_estimators=8)
    + algorithm("Boosting", max_iter=3)
    + algorithm("MLP", max_iter=12)
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quiet", type=int, default=10, help="checks on the machine as it is")
    parser.add_argument("--busy", type=int, default=10, help="checks with every core kept busy")
    options = parser.parse_args()
    table = []
    with repository(STUDY) as folder:
        for machine, count in vars(options).items():
            if not count:
                continue
            with load(busy=machine == "busy"):
                results = [check(folder, "--base", "git:main") for _ in range(count)]
            cases = sum(len(result.cases()) for result in results)
            unsure = sum(len(result.cases("inconclusive")) for result in results)
            alarms = sum(result.exit_code != 0 for result in results)
            gains = sum(len(result.cases("better")) for result in results)
            seconds = median(result.seconds for result in results)
            table.append([machine, count, cases // count, alarms, gains, f"{unsure} ({unsure / cases:.1%})", seconds])
    header = ["machine", "checks", "cases each", "false alarms", "false gains", "inconclusive cases", "median seconds"]
    print(tabulate(table, header, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
