"""From a request to ranks and p-values, for any method and any number of queries. Here a string is only an ID."""
