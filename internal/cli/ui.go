package cli

type uiCmd struct{}
