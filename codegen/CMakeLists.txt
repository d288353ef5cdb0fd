randjit_layer(codegen NEEDS core)
