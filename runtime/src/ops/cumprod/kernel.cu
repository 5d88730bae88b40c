// One row of the `Scan` whose number is `constant[0]`. It is carried in as wide a type as on the CPU.
using Wide = Choose<is_float<V>, f64, i64>;
const int scan = int(constant[0]);
Wide carried = scan == 0;
if (scan == 0) {
  for (i64 i = 0; i < out.len; i++) out[i] = carried = op_mul(carried, Wide(a[i]));
} else if (scan == 1) {
  for (i64 i = 0; i < out.len; i++) out[i] = carried = op_mul_unless_zero(carried, Wide(a[i])) + b[i];
} else {
  for (i64 i = out.len - 1; i >= 0; i--) {
    out[i] = carried += b[i];
    carried = op_mul_unless_zero(carried, Wide(a[i]));
  }
}
