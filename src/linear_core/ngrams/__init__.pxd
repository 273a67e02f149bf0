"""From texts to n-grams, tf-idf rows and scores."""
