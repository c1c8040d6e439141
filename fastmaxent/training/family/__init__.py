"""The classifiers that people compare maxent with: closed forms, the perceptron and kernels."""
