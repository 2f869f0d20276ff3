<net name="m" version="11"><layers>
<layer id="0" name="n0" type="Parameter" version="opset1"><data shape="1,2,4,4" element_type="f32"/><output><port id="0"/></output></layer>
<layer id="1" name="n1" type="Const" version="opset1"><data element_type="i64" shape="2" offset="32" size="16"/><output><port id="0"/></output></layer>
<layer id="2" name="n2" type="Reshape" version="opset1"><data special_zero="true"/><input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="3" name="n3" type="MatMul" version="opset1"><data transpose_a="true" transpose_b="false"/><input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="4" name="n4" type="Concat" version="opset1"><data axis="1"/><input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="5" name="n5" type="SoftMax" version="opset1"><data axis="1"/><input><port id="0"/></input><output><port id="1"/></output></layer>
<layer id="6" name="n6" type="Const" version="opset1"><data element_type="i64" shape="1" offset="8" size="8"/><output><port id="0"/></output></layer>
<layer id="7" name="n7" type="ReduceMean" version="opset1"><data keep_dims="true"/><input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="8" name="n8" type="Result" version="opset1"><data /><input><port id="0"/></input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="1"/>
<edge from-layer="3" from-port="2" to-layer="4" to-port="0"/>
<edge from-layer="3" from-port="2" to-layer="4" to-port="1"/>
<edge from-layer="4" from-port="2" to-layer="5" to-port="0"/>
<edge from-layer="5" from-port="1" to-layer="7" to-port="0"/>
<edge from-layer="6" from-port="0" to-layer="7" to-port="1"/>
<edge from-layer="7" from-port="2" to-layer="8" to-port="0"/>
</edges></net>
