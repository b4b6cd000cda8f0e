"""LazyPredict's five folds, in an environment of its own: TABLE TARGET N_JOBS ALGORITHM,ALGORITHM,...

The target -1 stands for the last column of a table without a header.
"""

import sys

import pandas as pd
from lazypredict.Supervised import LazyClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import all_estimators

CLASSES = {
    "knn": "KNeighborsClassifier",
    "tree": "DecisionTreeClassifier",
    "random_forest": "RandomForestClassifier",
    "adaboost": "AdaBoostClassifier",
    "gradient_boosting": "HistGradientBoostingClassifier",
    "logistic": "LogisticRegression",
    "naive_bayes": "GaussianNB",
    "lda": "LinearDiscriminantAnalysis",
    "mlp": "MLPClassifier",
    "majority": "DummyClassifier",
}

if __name__ == "__main__":
    path, target, n_jobs, names = sys.argv[1:]
    if target == "-1":
        features = pd.read_csv(path, header=None, skipinitialspace=True).add_prefix("column_")
        target = features.columns[-1]
    else:
        # Telco's id is dropped and its blanks are read for it, as clfbench does unasked.
        features = pd.read_csv(path, na_values=" ").drop(columns="customerID", errors="ignore")
    labels = pd.factorize(features.pop(target), sort=True)[0]
    known = dict(all_estimators("classifier"))
    classifiers = [known[CLASSES[name]] for name in names.split(",")]
    peer = LazyClassifier(classifiers=classifiers, cv=5, n_jobs=int(n_jobs))
    peer.cv = StratifiedKFold(5, shuffle=True, random_state=0)
    # It insists on a test set as well; a tiny one costs it least.
    scores = peer.fit(features, features[:50], labels, labels[:50])
    scores = scores[0] if isinstance(scores, tuple) else scores
    assert scores["Accuracy CV Mean"].notna().sum() == len(classifiers), scores
