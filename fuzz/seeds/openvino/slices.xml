<net name="m" version="11"><layers>
<layer id="0" name="n0" type="Parameter" version="opset1"><data shape="1,2,4,4" element_type="f32"/><output><port id="0"/></output></layer>
<layer id="1" name="n1" type="Const" version="opset1"><data element_type="i64" shape="4" offset="0" size="32"/><output><port id="0"/></output></layer>
<layer id="2" name="n2" type="Pad" version="opset1"><data pad_mode="edge"/><input><port id="0"/><port id="1"/><port id="2"/></input><output><port id="3"/></output></layer>
<layer id="3" name="n3" type="Transpose" version="opset1"><data /><input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="4" name="n4" type="Const" version="opset1"><data element_type="i64" shape="2" offset="0" size="16"/><output><port id="0"/></output></layer>
<layer id="5" name="n5" type="Const" version="opset1"><data element_type="i64" shape="2" offset="16" size="16"/><output><port id="0"/></output></layer>
<layer id="6" name="n6" type="StridedSlice" version="opset1"><data begin_mask="1,0" end_mask="0,0"/><input><port id="0"/><port id="1"/><port id="2"/></input><output><port id="3"/></output></layer>
<layer id="7" name="n7" type="ShapeOf" version="opset1"><data /><input><port id="0"/></input><output><port id="1"/></output></layer>
<layer id="8" name="n8" type="Broadcast" version="opset1"><data mode="numpy"/><input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="9" name="n9" type="Result" version="opset1"><data /><input><port id="0"/></input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="2"/>
<edge from-layer="2" from-port="3" to-layer="3" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="3" to-port="1"/>
<edge from-layer="3" from-port="2" to-layer="6" to-port="0"/>
<edge from-layer="4" from-port="0" to-layer="6" to-port="1"/>
<edge from-layer="5" from-port="0" to-layer="6" to-port="2"/>
<edge from-layer="6" from-port="3" to-layer="7" to-port="0"/>
<edge from-layer="6" from-port="3" to-layer="8" to-port="0"/>
<edge from-layer="7" from-port="1" to-layer="8" to-port="1"/>
<edge from-layer="8" from-port="2" to-layer="9" to-port="0"/>
</edges></net>
