_target_: tubecnn.data.datasets.custom.read_custom
root: ${oc.env:TUBECNN_DATA,data}/custom  # holds tubes.json, tubes.csv, CVAT's XML, or a folder for each class
test_share: 0.2  # of the videos without a split, if none is marked for testing
seed: 0  # of that choice
gaps: null  # skipped frames in a track of tubes.csv: interpolate, or split
