package launch

import "testing"

func TestSubscripts(t *testing.T) {
	for want, test := range map[string]struct {
		shape   []uint64
		strides []int64
		element int64
	}{
		"t[53, 0]": {[]uint64{50, 8}, nil, 424},
		"t[1, 7]":  {[]uint64{1, 8}, nil, 15},
		"t[3, 9]":  {[]uint64{8, 5}, []int64{1, 8}, 75}, // transposed
		"t[0, 4]":  {[]uint64{3, 4}, []int64{0, 1}, 4},  // broadcast
		"t + 6":    {[]uint64{4, 5}, []int64{8, 1}, 6},  // between two rows
		"t + 3":    {[]uint64{4}, []int64{2}, 3},
		"t - 1":    {[]uint64{4}, nil, -1},
		"t[9]":     {nil, nil, 9},
	} {
		v := View{Name: "t", Offset: 16, Tensor: Tensor{"float32", test.shape, test.strides}}
		if got := v.Subscript(16 + 4*test.element + 3); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
