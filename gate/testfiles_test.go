package gate

import "testing"

func TestRenamedTestIsStillATest(t *testing.T) {
	for rename, want := range map[[2]string]bool{
		{"a_test.go", "b/c_test.go"}:                 true,
		{"testdata/a_test.go", "testdata/b_test.go"}: true,
		{"a.test.js", "a.spec.tsx"}:                  true,
		{"tests/a.rs", "tests/b.rs"}:                 true,
		{"a_test.go", "test_a.go"}:                   false,
		{"a_test.go", "_a_test.go"}:                  false,
		{"a_test.go", "testdata/a_test.go"}:          false,
		{"tests/test_a.py", "tests/a.py"}:            false,
		{"test_a.py", "test_a.py.bak"}:               false,
		{"tests/run", ""}:                            false,
	} {
		if !isTestFile(rename[0]) || stillTest(rename[0], rename[1]) != want {
			t.Errorf("%q: want %v", rename, want)
		}
	}
}
