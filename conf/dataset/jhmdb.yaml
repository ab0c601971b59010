_target_: tubecnn.data.datasets.jhmdb.read_jhmdb
root: ${oc.env:TUBECNN_DATA,data}/jhmdb
split: 1
part: ${model.part}
