package services_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"creatura/ledger/ledgertest"
	"creatura/node/api"
	"creatura/node/internal/servicetest"
)

// listDeclaredMethods returns the value of every constant of type Method or Listing in package api.
func listDeclaredMethods(t *testing.T) []string {
	paths, err := filepath.Glob("../../api/*.go")
	ledgertest.RequireNoError(t, err)
	var methods []string
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		ledgertest.RequireNoError(t, err)
		for syntaxNode := range ast.Preorder(file) {
			spec, ok := syntaxNode.(*ast.ValueSpec)
			if !ok || !isOperationType(spec.Type) {
				continue
			}
			method, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			ledgertest.RequireNoError(t, err)
			methods = append(methods, method)
		}
	}
	return methods
}

func isOperationType(expression ast.Expr) bool {
	instance, ok := expression.(*ast.IndexListExpr)
	if !ok {
		return false
	}
	name, ok := instance.X.(*ast.Ident)
	return ok && (name.Name == "Method" || name.Name == "Listing")
}

func TestEveryDeclaredOperationIsRouted(t *testing.T) {
	declared := listDeclaredMethods(t)
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		routed := node.Router.ListMethods()
		for _, method := range declared {
			if !slices.Contains(routed, method) {
				t.Errorf("operation %q has no route; add it to the Register method of a service", method)
			}
		}
		servicetest.AssertEqual(t, "route count", len(routed), len(declared))
	})
}

func TestStopBeginsShutdown(t *testing.T) {
	servicetest.Run(t, func(t *testing.T, node *servicetest.Node) {
		node.Call(api.Stop, api.None{})
		servicetest.AssertEqual(t, "IsStopping", node.Lifecycle.IsStopping(), true)
	})
}
