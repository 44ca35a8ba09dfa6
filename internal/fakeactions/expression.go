package fakeactions

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

// contexts has what expressions can name, by paths such as "steps.find.outputs.key".
// Every value is a string, and those of a path with * are joined by lines.
type contexts map[string]string

// add puts a decoded JSON value at a path.
func (c contexts) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			c.add(path+"."+key, member)
		}
	case []any:
		for _, element := range value {
			c.add(path+".*", element)
		}
	case nil:
	default:
		c[path] = strings.TrimPrefix(c[path]+"\n"+fmt.Sprint(value), "\n")
	}
}

var (
	placeholder = regexp.MustCompile(`\$\{\{(.*?)\}\}`)
	operand     = regexp.MustCompile(`'[^']*'|[a-z]+(\.[\w*-]+)+`)
)

func (c contexts) expand(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string { return c.evaluate(match[3 : len(match)-2]) })
}

// evaluate has Go's parser do the work, as the operators are the same. False is "".
func (c contexts) evaluate(expression string) string {
	source := operand.ReplaceAllStringFunc(strings.Join(strings.Fields(expression), " "), func(word string) string {
		if word[0] == '\'' {
			return strconv.Quote(strings.Trim(word, "'"))
		}
		return strconv.Quote(c[word])
	})
	tree, err := parser.ParseExpr(source)
	if err != nil {
		panic(fmt.Sprintf("%s: %v", expression, err))
	}
	return valueOf(tree)
}

func valueOf(e ast.Expr) string {
	truth := map[bool]string{true: "true"}
	switch e := e.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return text
	case *ast.ParenExpr:
		return valueOf(e.X)
	case *ast.CallExpr:
		switch e.Fun.(*ast.Ident).Name {
		case "always":
			return "true"
		case "contains":
			return truth[strings.Contains(valueOf(e.Args[0]), valueOf(e.Args[1]))]
		}
	case *ast.BinaryExpr:
		x, y := valueOf(e.X), valueOf(e.Y)
		switch {
		case e.Op == token.EQL || e.Op == token.NEQ:
			return truth[(x == y) == (e.Op == token.EQL)]
		case e.Op == token.LAND && x == "", e.Op == token.LOR && x != "":
			return x
		case e.Op == token.LAND || e.Op == token.LOR:
			return y
		}
	}
	panic(fmt.Sprintf("the stand-in does not know the expression %#v", e))
}
