import { render } from 'preact';

render(<h1>regate</h1>, document.body);
