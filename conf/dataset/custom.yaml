_target_: tubecnn.data.datasets.custom.read_custom
root: ${oc.env:TUBECNN_DATA,data}/custom  # holds tubes.json
