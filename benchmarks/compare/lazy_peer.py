"""LazyPredict's side of the speed comparison. It runs in an environment of its own: TABLE TARGET N_JOBS."""

import sys

import pandas as pd
from lazypredict.Supervised import LazyClassifier
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, neighbors, tree
from sklearn.model_selection import StratifiedKFold

CLASSIFIERS = [
    neighbors.KNeighborsClassifier,
    tree.DecisionTreeClassifier,
    ensemble.RandomForestClassifier,
    ensemble.AdaBoostClassifier,
    ensemble.HistGradientBoostingClassifier,
    linear_model.LogisticRegression,
    naive_bayes.GaussianNB,
    discriminant_analysis.LinearDiscriminantAnalysis,
]

if __name__ == "__main__":
    path, target, n_jobs = sys.argv[1:]
    # The id is dropped and blanks are read for it, as clfbench does unasked.
    features = pd.read_csv(path, na_values=" ").drop(columns="customerID", errors="ignore")
    labels = pd.factorize(features.pop(target), sort=True)[0]
    peer = LazyClassifier(classifiers=CLASSIFIERS, cv=5, n_jobs=int(n_jobs))
    peer.cv = StratifiedKFold(5, shuffle=True, random_state=0)
    # It insists on a test set as well; a tiny one costs it least.
    scores = peer.fit(features, features[:50], labels, labels[:50])
    scores = scores[0] if isinstance(scores, tuple) else scores
    assert scores["Accuracy CV Mean"].notna().sum() == len(CLASSIFIERS), scores
