package cli

type forumCmd struct{}
