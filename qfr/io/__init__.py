"""Reading users' files, and writing qfr's own.

A reader uses all of a file or refuses it. It opens the file through `files`, takes the user's
options as a `layout.Layout`, and tells `notes` what it read. `arrays` reads any file of numbers,
with `tables`, `containers` and `matrix_market`, and the readers of keypoints, scans, graphs and
pictures build on that. `archive` and `tidy` hold what qfr writes.
"""
