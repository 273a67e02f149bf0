"""What classifiers, taggers and featurizers share."""
