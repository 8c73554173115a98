package gemm

// runPortable computes a product without assembly. It works on [Lanes] columns at once,
// and keeps their sums in separate variables because the compiler keeps no array in registers.
func runPortable(p *Product) {
	aRow, aStep := p.stridesOfA()
	for j := 0; j < p.N; j += Lanes {
		for i := range p.M {
			init := (*[Lanes]float32)(p.Init.Data[i*p.Init.Stride+j:])
			s0, s1, s2, s3, s4, s5, s6, s7 := init[0], init[1], init[2], init[3], init[4], init[5], init[6], init[7]
			for k := range p.K {
				a := p.A.Data[i*aRow+k*aStep]
				b := (*[Lanes]float32)(p.B.Data[k*p.B.Stride+j:])
				s0 += a * b[0]
				s1 += a * b[1]
				s2 += a * b[2]
				s3 += a * b[3]
				s4 += a * b[4]
				s5 += a * b[5]
				s6 += a * b[6]
				s7 += a * b[7]
			}
			for lane, x := range [Lanes]float32{s0, s1, s2, s3, s4, s5, s6, s7} {
				at := i*p.C.Stride + j + lane
				if (p.ReLU && x < 0) || (p.Gate != nil && p.Gate[at] == 0) {
					x = 0
				}
				p.C.Data[at] = x
			}
		}
	}
}
