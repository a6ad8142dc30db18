"""Data sets, runs and jobs, kept in one database and one folder of models.

Every call takes a `Workspace`, or a handle that came from one, and sees nothing outside it. A
function that takes a connection, such as `select_answers`, works in its caller's transaction; one
without, such as `load_answers`, opens its own. A `pk` is a row's primary key, unlike the
`question_id` and `answer_id` that users give.

In a demo, the "operator" runs the server and may publish data sets, which every "visitor" reads
through a workspace of their own. Other code need not know of that: it asks the `Workspace` what it
may do, and a `Dataset` or a `Run` whether it `is_read_only`.
"""
